"""What the software receivers share: following a lock, noticing its loss, and getting it back."""

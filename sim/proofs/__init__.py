"""Proofs by model checking, of what a bench can only sample: clock crossings, handshakes and queues."""

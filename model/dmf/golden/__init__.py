"""Number formats, and one integer model for each hardware block."""

"""The loops that tensor operations cannot do without a huge temporary."""

"""Wrong labels, several labellers, and hints."""

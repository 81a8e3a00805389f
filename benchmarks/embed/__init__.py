"""What a pretrained model saves, and what it costs."""

"""The labelling page: its speed, the labels that it saves, and what a kill loses."""

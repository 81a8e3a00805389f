"""A labelling project in a folder. Only ``Project`` imports without the extra."""

from fastal._project._project import Project

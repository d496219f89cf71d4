"""The tasks of a model. Each is a `Head`, which is used in training and in inference."""

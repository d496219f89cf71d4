"""Training: `train_model`, its loop, its data and its resources."""

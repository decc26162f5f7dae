"""Graph kernels, and the SVM that classifies with them."""

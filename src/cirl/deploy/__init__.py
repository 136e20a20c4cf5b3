"""A fitted estimator to ONNX, C and live answers."""

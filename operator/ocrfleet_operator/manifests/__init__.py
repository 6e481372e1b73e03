"""Pure builders: an `OCRModel` in, Kubernetes objects out."""

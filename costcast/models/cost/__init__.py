"""The published cost models: principal components into a least-squares SVM, untuned or tuned by a swarm."""

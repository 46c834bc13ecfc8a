"""The HTTP service: an ingress and two model deployments on Ray Serve, with keys and quotas."""

"""Kubernetes as a platform. Pods stand where hosts do, so one planner and one rollout serve both."""

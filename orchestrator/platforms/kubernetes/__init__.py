"""Kubernetes as a target. It answers the host code's operations with pods for hosts, so that one planner
and one rollout, with the same gates, serve both."""

"""The edge's part of the launcher. orchestrator/services/edge/ writes its configuration."""

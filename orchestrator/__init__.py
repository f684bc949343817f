"""s3fleet. The command line is the public interface; no Python name here is exported."""

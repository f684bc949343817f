"""Services that s3fleet did not install."""

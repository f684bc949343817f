from tests.installing import git_program, wheel_program

__all__ = ["git_program", "wheel_program"]

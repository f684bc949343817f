"""Each command's arguments. It imports its workflow only when it runs, which keeps --help quick."""

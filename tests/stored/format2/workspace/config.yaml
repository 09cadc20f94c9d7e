stack: stack.yaml
registry:
- ./trackers.ini

# Else each activity waits about 80 ms to be dispatched.
history.transferProcessorMaxPollRPS:
  - value: 1000

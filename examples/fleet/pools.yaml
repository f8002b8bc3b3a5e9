mail:
  zones: [a, b]
  queues: [welcome, receipts]
  concurrency: 16
video:
  zones: [a, b, c]
  queues: [transcode]
  concurrency: 2
  memory_limit: 12G
reports:
  zones: [c]
  queues: [daily, monthly]

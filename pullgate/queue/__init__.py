"""Queues jobs in Redis, leases them to workers and paces their writes.

- A job's id is its subject. Events for a waiting job merge, and an event during a run causes one more run.
- A worker holds a short lease, and renews it before each write, so one that was paused writes nothing more.
  A pause between that renewal and the write can still post late; a second look deletes the doubled comment.
- Installations take turns, and none holds more than three quarters of a worker's slots. Approved writes go
  first. A rate limit pauses only its own installation, and a long wait gives the slot back.
- Times are read from Redis's clock. When that is set back, due times and leases move back with it.
- Reads are retried. A write is sent again only after a definite refusal; otherwise the whole job starts over
  from GitHub's present state.
- A job that keeps failing, or keeps killing its worker, posts an `error` and is set aside. One that has lost
  two workers runs apart from others like it, so that it takes no neighbour along.
"""

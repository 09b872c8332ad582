-- The job queue. ARGV[1] names one of the operations below, each of which describes its own arguments.
--
-- A job is in exactly one of these sorted sets: ready, later (by due time) or running (by end of lease).
-- A ready job also waits in a line, and the lines take turns. Each lane (an installation) has a line.
-- Its urgent jobs have another, marked "!", and so have the jobs whose worker was lost, marked "^".
-- A job's payload and its count of tries live under arq's own keys. All times are on Redis's clock.
local PREFIX = 'pullgate:queue:'
local READY, LATER, RUNNING = PREFIX .. 'ready', PREFIX .. 'later', PREFIX .. 'running'
local LANES = PREFIX .. 'lanes' -- The lane of every unfinished job.
local OWNERS = PREFIX .. 'owners' -- The holder of each running job's lease.
local RUN_AGAIN = PREFIX .. 'again' -- The jobs that were queued anew while they ran.
local DUE_SINCE = PREFIX .. 'since' -- When each overdue job first became ready.
local PARKED = PREFIX .. 'parked' -- Why a job in LATER is held back, unless it waits by design.
local TURNS = PREFIX .. 'rota' -- The lines that hold jobs, in the order in which they are served.
local WORKERS = PREFIX .. 'workers' -- Each worker's last heartbeat, in seconds.
local LAST_SCHEDULED = PREFIX .. 'clock' -- When a due time or a lease was last set.
local LINE, PAUSED, CRASHES = PREFIX .. 'line:', PREFIX .. 'paused:', PREFIX .. 'crashes:'
local PAYLOAD, TRIES = 'arq:job:', 'arq:retry:'

-- Jobs that have lost two workers share one line, and a worker runs one of them at a time.
-- So a job that kills its worker takes no other down with it more than twice.
local SUSPECTS, SUSPECT_AFTER, CRASH_MEMORY_SECONDS = '?', 2, 3600
-- A lane gets another of a worker's slots while it holds fewer than this many for each free one.
-- So lanes whose jobs are slow leave room for the others.
local SLOTS_PER_FREE = 3
-- This is larger than any time in microseconds, so it puts a marked line ahead of every plain one.
local HEAD_START = 4e15

local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)
local turn = clock[1] * 1e6 + clock[2]

local function crashes(id)
  return tonumber(redis.call('GET', CRASHES .. id)) or 0
end

local function lane_of(id)
  return redis.call('HGET', LANES, id) or ''
end

local function line_of(id, mark)
  if crashes(id) >= SUSPECT_AFTER then return SUSPECTS end
  return mark .. lane_of(id)
end

local function wake_workers()
  -- A Redis user may lack the right to publish. The workers then find the job by polling.
  redis.pcall('PUBLISH', PREFIX .. 'wake', '')
end

local function shift_scores(key, amount)
  for _, member in ipairs(redis.call('ZRANGE', key, 0, -1)) do
    redis.call('ZINCRBY', key, string.format('%d', amount), member)
  end
end

-- When the clock is set back, every stored time moves back with it. Otherwise no delayed job would
-- come due, and no lease would end, until the clock had caught up.
local function follow_clock()
  local step = now - (tonumber(redis.call('GET', LAST_SCHEDULED)) or 0)
  if step > -1000 then return end
  redis.call('DEL', LAST_SCHEDULED)
  for _, key in ipairs({READY, LATER, RUNNING, DUE_SINCE}) do shift_scores(key, step) end
  shift_scores(TURNS, step * 1000)
  redis.call('SET', LAST_SCHEDULED, now)
end

local function schedule(key, id, milliseconds)
  redis.call('ZADD', key, now + milliseconds, id)
  redis.call('SET', LAST_SCHEDULED, now)
end

local function postpone(id, milliseconds, cause)
  schedule(LATER, id, milliseconds)
  if cause ~= '' then redis.call('HSET', PARKED, id, cause) end
end

-- Returns whether the job was postponed.
local function end_postponement(id)
  redis.call('HDEL', PARKED, id)
  return redis.call('ZREM', LATER, id) == 1
end

local function await_turn(line)
  turn = turn + 1
  local position = turn
  if line:find('^%p') then position = turn - HEAD_START end
  redis.call('ZADD', TURNS, 'NX', position, line)
end

local function make_ready(id, line)
  if redis.call('RPUSH', LINE .. line, id) == 1 then await_turn(line) end
  redis.call('ZADD', READY, now, id)
  redis.call('ZADD', DUE_SINCE, 'NX', now, id)
end

local function take_from(line)
  local id = redis.call('LPOP', LINE .. line)
  redis.call('ZREM', TURNS, line)
  if redis.call('EXISTS', LINE .. line) == 1 then await_turn(line) end
  redis.call('ZREM', READY, id)
  return id
end

-- Ends a lease. Returns whether the job was queued anew while it ran.
local function release(id)
  redis.call('ZREM', RUNNING, id)
  redis.call('HDEL', OWNERS, id)
  return redis.call('SREM', RUN_AGAIN, id) == 1
end

local function wake_due_jobs()
  for _, id in ipairs(redis.call('ZRANGEBYSCORE', RUNNING, '-inf', now, 'LIMIT', 0, 200)) do
    release(id)
    -- An attempt that began and never came back counts as a crash instead of as a try.
    if (tonumber(redis.call('GET', TRIES .. id)) or 0) > 0 then
      redis.call('DECR', TRIES .. id)
      redis.call('SET', CRASHES .. id, crashes(id) + 1, 'EX', CRASH_MEMORY_SECONDS)
    end
    make_ready(id, line_of(id, '^'))
  end
  for _, id in ipairs(redis.call('ZRANGEBYSCORE', LATER, '-inf', now, 'LIMIT', 0, 200)) do
    end_postponement(id)
    make_ready(id, line_of(id, ''))
  end
end

-- Returns the milliseconds for which the job's lane stays paused, and the cause.
local function pause_of(id)
  local key = PAUSED .. lane_of(id):gsub('^!', '')
  local left = redis.call('PTTL', key)
  if left <= 0 then return 0 end
  local length, cause = redis.call('GET', key):match('^(%d+) (.*)')
  -- Setting the clock back lengthens every expiry.
  if length and left > tonumber(length) then
    left = tonumber(length)
    redis.call('PEXPIRE', key, left)
  end
  return left, cause or ''
end

local operations = {}

-- Stores jobs. The first argument is a JSON list with the id, the lane, the delay, and a key to delete or ''
-- of each. Their payloads follow.
function operations.enqueue()
  local any_ready = false
  for i, job in ipairs(cjson.decode(ARGV[2])) do
    local id, lane, delay, forget = unpack(job)
    local payload = ARGV[2 + i]
    -- This comes first, because a full Redis refuses a script only at its first write.
    redis.call('SET', PAYLOAD .. id, payload)
    local is_new = redis.call('HSET', LANES, id, lane) == 1
    if forget ~= '' then redis.call('DEL', forget) end
    if is_new and delay > 0 then
      postpone(id, delay, '')
    elseif is_new then
      make_ready(id, lane)
      any_ready = true
    elseif redis.call('ZSCORE', RUNNING, id) then
      redis.call('SADD', RUN_AGAIN, id)
    elseif delay <= 0 and end_postponement(id) then
      make_ready(id, line_of(id, ''))
      any_ready = true
    end
  end
  if any_ready then wake_workers() end
end

-- Stores one job as `enqueue` does, unless it is waiting or running.
function operations.ensure()
  local id = cjson.decode(ARGV[2])[1][1]
  if redis.call('HEXISTS', LANES, id) == 0 then operations.enqueue() end
end

-- Leases jobs. Arguments: the owner, its free slots, the lease's length, then the jobs that it runs.
-- Returns an id and a count of crashes for each job.
function operations.claim()
  local owner, free, lease = ARGV[2], tonumber(ARGV[3]), tonumber(ARGV[4])
  local slots_held, claimed, skipped_lines = {}, {}, 0
  local function count_slot(id)
    local line = line_of(id, '')
    slots_held[line] = (slots_held[line] or 0) + 1
  end
  wake_due_jobs()
  for i = 5, #ARGV do count_slot(ARGV[i]) end
  for _ = 1, 1000 do
    local line = redis.call('ZRANGE', TURNS, skipped_lines, skipped_lines)[1]
    if free <= 0 or not line then return claimed end
    local most_slots = SLOTS_PER_FREE * free
    if line == SUSPECTS then most_slots = 1 end
    if (slots_held[line] or 0) >= most_slots then
      skipped_lines = skipped_lines + 1
    else
      local id = take_from(line)
      local pause, cause = pause_of(id)
      if pause > 0 then
        postpone(id, pause, cause)
      else
        schedule(RUNNING, id, lease)
        redis.call('HSET', OWNERS, id, owner)
        claimed[#claimed + 1] = {id, crashes(id)}
        free = free - 1
        count_slot(id)
      end
    end
  end
  -- One call does a bounded amount of work, so the next one must follow at once.
  wake_workers()
  return claimed
end

-- Extends leases. Arguments: the lease's length, then an id and an owner for each job.
-- Returns the owner and the id of each lease that was lost.
function operations.renew()
  local lease, lost = tonumber(ARGV[2]), {}
  for i = 3, #ARGV, 2 do
    local id, owner = ARGV[i], ARGV[i + 1]
    if redis.call('HGET', OWNERS, id) == owner then
      redis.call('ZADD', RUNNING, 'GT', now + lease, id)
    else
      lost[#lost + 1] = {owner, id}
    end
  end
  return lost
end

-- Ends an attempt. Arguments: the id, the owner, the delay until the next run or -1 for none,
-- whether the attempt failed, and why the job is held back or ''. Returns 0 if the lease was lost.
function operations.finish()
  local id, owner, delay, failed, cause = ARGV[2], ARGV[3], tonumber(ARGV[4]), ARGV[5] == '1', ARGV[6]
  if redis.call('HGET', OWNERS, id) ~= owner then return 0 end
  local queued_anew = release(id)
  local stays_overdue = delay >= 0 and (failed or cause ~= '')
  if not failed then redis.call('DEL', TRIES .. id) end
  if not stays_overdue then redis.call('ZREM', DUE_SINCE, id) end
  if delay < 0 then redis.call('DEL', CRASHES .. id) end
  if queued_anew or delay == 0 then
    make_ready(id, line_of(id, ''))
  elseif delay > 0 then
    postpone(id, delay, cause)
  else
    redis.call('DEL', PAYLOAD .. id)
    redis.call('HDEL', LANES, id)
    if redis.call('EXISTS', LANES) == 0 then redis.call('DEL', LAST_SCHEDULED) end
  end
  return 1
end

-- Notes that a worker is alive. Argument: its name.
function operations.heartbeat()
  -- Removing comes first, so that a full Redis still learns of its workers.
  redis.call('ZREMRANGEBYSCORE', WORKERS, '-inf', clock[1] - 3600)
  redis.call('ZADD', WORKERS, now / 1000, ARGV[2])
end

-- Describes the queue. Argument: the seconds for which a heartbeat counts. See `QueueState`.
function operations.state()
  local oldest = tonumber(redis.call('ZRANGE', DUE_SINCE, 0, 0, 'WITHSCORES')[2]) or now
  local abandoned = redis.call('ZCOUNT', RUNNING, '-inf', now)
  return {
    redis.call('ZCARD', READY),
    redis.call('ZCARD', LATER),
    redis.call('ZCARD', RUNNING) - abandoned,
    abandoned,
    redis.call('HLEN', PARKED),
    redis.call('ZCARD', PREFIX .. 'aside-order'),
    math.max(now - oldest, 0),
    redis.call('ZRANGEBYSCORE', WORKERS, clock[1] - ARGV[2], clock[1] + 1),
  }
end

-- Lists the parked jobs: id, lane, cause, milliseconds waited, and milliseconds until the next try.
function operations.parked()
  local jobs, causes = {}, redis.call('HGETALL', PARKED)
  for i = 1, #causes, 2 do
    local id = causes[i]
    local due, since = redis.call('ZSCORE', LATER, id), redis.call('ZSCORE', DUE_SINCE, id) or now
    if due then
      jobs[#jobs + 1] = {id, lane_of(id), causes[i + 1], math.max(now - since, 0), math.max(due - now, 0)}
    end
  end
  return jobs
end

follow_clock()
return operations[ARGV[1]]()

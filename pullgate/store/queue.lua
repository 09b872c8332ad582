-- The job queue. A job is in exactly one of: ready, later, running.
-- Its payload and its count of tries live under arq's own keys.
local READY, LATER, RUNNING = 'pullgate:queue:ready', 'pullgate:queue:later', 'pullgate:queue:running'
local OWNERS, AGAIN, SINCE = 'pullgate:queue:owners', 'pullgate:queue:again', 'pullgate:queue:since'
local LANES, TURNS, PAUSED = 'pullgate:queue:lanes', 'pullgate:queue:turns', 'pullgate:queue:paused:'
local PAYLOAD, TRIES, WAKE = 'arq:job:', 'arq:retry:', 'pullgate:queue:wake'

local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)

-- Lanes take turns: a job goes one turn after its lane's last, or after the turn now being served.
-- Urgent jobs, whose lane is marked with "!", score below zero, oldest first.
local function make_ready(id, lane)
  lane = lane or redis.call('HGET', LANES, id) or ''
  local score = now - 1e13
  if lane:sub(1, 1) ~= '!' then
    local first = redis.call('ZRANGEBYSCORE', READY, 0, '+inf', 'WITHSCORES', 'LIMIT', 0, 1)[2]
    if not first then redis.call('DEL', TURNS) end
    score = math.max(tonumber(first) or 0, tonumber(redis.call('HGET', TURNS, lane)) or 0) + 1
    redis.call('HSET', TURNS, lane, score)
  end
  redis.call('ZADD', READY, score, id)
  redis.call('ZADD', SINCE, 'NX', now, id)
end

local function postpone(id, milliseconds)
  redis.call('ZADD', LATER, now + milliseconds, id)
end

local function release(id)
  redis.call('ZREM', RUNNING, id)
  redis.call('HDEL', OWNERS, id)
  return redis.call('SREM', AGAIN, id) == 1
end

local operations = {}

function operations.enqueue()
  local wake = false
  for i = 2, #ARGV, 5 do
    local id, lane, payload, delay, forget = ARGV[i], ARGV[i + 1], ARGV[i + 2], tonumber(ARGV[i + 3]), ARGV[i + 4]
    -- First, because a full Redis refuses a script only at its first write.
    redis.call('SET', PAYLOAD .. id, payload)
    local is_new = redis.call('HSET', LANES, id, lane) == 1
    if forget ~= '' then redis.call('DEL', forget) end
    if not is_new and redis.call('ZSCORE', RUNNING, id) then
      redis.call('SADD', AGAIN, id)
    elseif delay > 0 then
      if is_new then postpone(id, delay) end
    elseif is_new or redis.call('ZREM', LATER, id) == 1 then
      make_ready(id, lane)
      wake = true
    end
  end
  if wake then redis.call('PUBLISH', WAKE, '') end
end

function operations.ensure()
  if redis.call('HEXISTS', LANES, ARGV[2]) == 0 then operations.enqueue() end
end

function operations.claim()
  local worker, wanted, lease = ARGV[2], tonumber(ARGV[3]), tonumber(ARGV[4])
  for _, id in ipairs(redis.call('ZRANGEBYSCORE', RUNNING, '-inf', now, 'LIMIT', 0, 200)) do
    release(id)
    -- It has had its wait, so it goes to the front.
    redis.call('ZADD', READY, now - 1e13, id)
  end
  for _, id in ipairs(redis.call('ZRANGEBYSCORE', LATER, '-inf', now, 'LIMIT', 0, 200)) do
    redis.call('ZREM', LATER, id)
    make_ready(id)
  end
  local claimed = {}
  for _ = 1, 1000 do
    local id = #claimed < wanted and redis.call('ZPOPMIN', READY)[1]
    if not id then return claimed end
    local lane = (redis.call('HGET', LANES, id) or ''):gsub('^!', '')
    local pause = redis.call('PTTL', PAUSED .. lane)
    if pause > 0 then
      postpone(id, pause)
    else
      redis.call('ZADD', RUNNING, now + lease, id)
      redis.call('HSET', OWNERS, id, worker)
      claimed[#claimed + 1] = id
    end
  end
  redis.call('PUBLISH', WAKE, '')
  return claimed
end

function operations.renew()
  local lease, lost = tonumber(ARGV[2]), {}
  for i = 3, #ARGV, 2 do
    if redis.call('HGET', OWNERS, ARGV[i]) == ARGV[i + 1] then
      redis.call('ZADD', RUNNING, now + lease, ARGV[i])
    else
      lost[#lost + 1] = ARGV[i + 1] .. ' ' .. ARGV[i]
    end
  end
  return lost
end

function operations.finish()
  local id, worker, delay, counts = ARGV[2], ARGV[3], tonumber(ARGV[4]), ARGV[5] == '1'
  if redis.call('HGET', OWNERS, id) ~= worker then return end
  local again = release(id)
  if not counts then
    redis.call('DEL', TRIES .. id)
    redis.call('ZREM', SINCE, id)
  end
  if again or delay == 0 then
    make_ready(id)
  elseif delay > 0 then
    postpone(id, delay)
  else
    redis.call('DEL', PAYLOAD .. id)
    redis.call('HDEL', LANES, id)
  end
end

return operations[ARGV[1]]()

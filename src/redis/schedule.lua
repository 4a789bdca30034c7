-- Records a node's sightings, and claims the ids that are due. KEYS are an entity's schedules:
-- sorted sets of ids, scored by when something is due (see hot/schedule.h).
-- A claimed id falls due again at `claim_end`. So no other node repeats the work, unless this node
-- dies before it has finished.
-- Returns the due ids of each schedule, then the ids to promote, then the numbers of pinned and of
-- promoted ids, and the time at which the next id is due, or -1.
local pinned, promoted, cooling, _, _, invalidated = unpack(KEYS)
local now, claim_end, cool_at, cap, ttl, refreshes, has_mysql, batch = unpack(ARGV)
local hot_ids, half_hot_ids, loaded_ids = unpack(ARGV, 9)

redis.call('PEXPIRE', cooling, ttl) -- so that the rest runs when Redis is out of memory

for id in half_hot_ids:gmatch('[^ ]+') do
    redis.call('ZADD', cooling, 'XX', cool_at, id)
end

-- If a reader loaded a pinned id as an ordinary one, its hot key is lost. Make it due at once.
for id in loaded_ids:gmatch('[^ ]+') do
    redis.call('ZADD', pinned, 'XX', 0, id)
end

local admitted = {}
for id in hot_ids:gmatch('[^ ]+') do
    if redis.call('ZSCORE', cooling, id)
        or not redis.call('ZSCORE', pinned, id)
        and redis.call('ZCARD', cooling) < tonumber(cap) then
        redis.call('ZADD', cooling, cool_at, id)
        redis.call('ZADD', promoted, 'NX', now, id)
        admitted[#admitted + 1] = id
    end
end
redis.call('PEXPIRE', promoted, ttl)
redis.call('PEXPIRE', cooling, ttl)

local result, next_due = {}, math.huge
for i, schedule in ipairs(KEYS) do
    local is_skipped = refreshes == '0' and schedule == promoted
        or has_mysql == '0' and schedule == invalidated
    local first = not is_skipped and redis.call('ZRANGE', schedule, 0, 0, 'WITHSCORES')[2]
    first = first and tonumber(first) or math.huge
    next_due = math.min(next_due, first)
    result[i] = first > tonumber(now) and {}
        or redis.call('ZRANGEBYSCORE', schedule, 0, now, 'LIMIT', 0, batch)
    for _, id in ipairs(result[i]) do
        -- An invalidated id is removed at once instead of claimed. If it were removed after its
        -- rebuild, that could also remove a newer invalidation of the same id.
        if schedule == invalidated then
            redis.call('ZREM', schedule, id)
        else
            redis.call('ZADD', schedule, claim_end, id)
        end
    end
end
result[#result + 1] = admitted
result[#result + 1] = {redis.call('ZCARD', pinned), redis.call('ZCARD', cooling),
    next_due < math.huge and math.max(next_due, 0) or -1}
return result

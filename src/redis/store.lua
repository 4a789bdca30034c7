-- Stores a loaded row and releases the lock. The lock is the permit to store: an invalidation
-- deletes it, so a row that was selected before a write is refused here. cache/load.h shows the
-- race.
-- The entity's lease follows the id's keys. A row from before a flush is refused too: to shopcache it
-- would be a miss anyway, but Java knows no epochs. In a cluster the lease is in another slot of the
-- same primary, which a script may read but not declare, so it comes as the first argument. Keys
-- that Java does not share spare the cluster that read: the lock stands in the lease's place.
-- Returns 0 if refused, 1 if stored as a plain entry, 2 if stored as a hot entry.
local lease = KEYS[4] or table.remove(ARGV, 1)
local token, epoch, row, trailer, ttl, expire_time, promoted_ttl, mode = unpack(ARGV)

-- The read fails if the id's slot or the lease's has moved to another primary.
local function is_in_epoch()
    local found = redis.pcall('MGET', lease)
    return not found.err and (found[1] or '0'):match('^%d*') == epoch
end

if redis.call('GET', lock) ~= token then
    return 0
end
if lease ~= lock and not is_in_epoch() then
    redis.call('DEL', lock)
    return 0
end

local was_hot = redis.call('EXISTS', hot) == 1
local pins = mode == 'pin'
if is_logical then -- every row is pinned, and a negative entry is never hot
    was_hot, pins = false, row ~= ''
end

if pins then
    redis.call('SET', hot, wrap(expire_time, row) .. trailer)
    if not is_logical then
        redis.call('DEL', plain)
    end
elseif was_hot and is_promoted() then
    redis.call('SET', hot, wrap(expire_time, row, PROMOTED) .. trailer, 'PX', promoted_ttl)
elseif was_hot then
    redis.call('SET', hot, wrap(expire_time, row) .. trailer, 'KEEPTTL')
elseif ttl == '0' then -- the allowance of negative entries is spent
    redis.call('DEL', plain)
else
    redis.call('SET', plain, row == '' and '' or row .. trailer, 'PX', ttl)
end
redis.call('DEL', lock)
return (pins or was_hot) and 2 or 1

-- Stores a loaded row and releases the lock. The lock is the permit to store: an invalidation
-- deletes it, so a row that was selected before a write is refused here. cache/load.h shows the
-- race.
-- KEYS[4] is the entity's lease. In a cluster that is in another slot, so the lock stands in its
-- place. Otherwise a row from before a flush is refused too: to shopcache it would be a miss anyway,
-- but Java knows no epochs.
-- Returns 0 if refused, 1 if stored as a plain entry, 2 if stored as a hot entry.
local lease = KEYS[4]
local token, epoch, row, trailer, ttl, expire_time, promoted_ttl, mode = unpack(ARGV)

if redis.call('GET', lock) ~= token then
    return 0
end
if lease ~= lock and (read(lease) or '0'):match('^%d*') ~= epoch then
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
elseif ttl == '0' then -- the budget of negative entries is spent
    redis.call('DEL', plain)
else
    redis.call('SET', plain, row == '' and '' or row .. trailer, 'PX', ttl)
end
redis.call('DEL', lock)
return (pins or was_hot) and 2 or 1

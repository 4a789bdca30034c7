-- Stores a loaded row and releases the lock. The lock is the permit to store: an invalidation
-- deletes it, so a row that was selected before a write is refused here. cache/load.h shows the
-- race.
-- Returns 0 if refused, 1 if stored as a plain entry, 2 if stored as a hot entry.
local token, row, ttl, expire_time, promoted_ttl, mode = unpack(ARGV, 3)

if redis.call('GET', lock) ~= token then
    return 0
end

local was_hot = redis.call('EXISTS', hot) == 1
-- Replacing an invalidated entry needs no notice: its invalidation already ended the local copies.
local is_invalidated = was_hot and (read(hot) or ''):find('^{' .. INVALIDATED)
local replaces = (was_hot and not is_invalidated) or redis.call('EXISTS', plain) == 1
local pins = mode == 'pin'
if is_logical then -- every row is pinned, and a negative entry is never hot
    was_hot, pins = false, row ~= ''
end

if pins then
    redis.call('SET', hot, wrap(expire_time, row))
    if not is_logical then
        redis.call('DEL', plain)
    end
elseif was_hot and is_promoted() then
    redis.call('SET', hot, wrap(expire_time, row, PROMOTED), 'PX', promoted_ttl)
elseif was_hot then
    redis.call('SET', hot, wrap(expire_time, row), 'KEEPTTL')
elseif ttl == '0' then -- the budget of negative entries is spent
    redis.call('DEL', plain)
else
    redis.call('SET', plain, row, 'PX', ttl)
end
redis.call('DEL', lock)
if replaces then
    publish_notice()
end
return (pins or was_hot) and 2 or 1

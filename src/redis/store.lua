-- Stores a loaded row and releases the lock. The lock is the permit to store: a write deletes it,
-- so a row that was read before that write is refused here.
-- Returns 0 if refused, 1 if stored as a plain entry, 2 if stored as a hot one.
local lock, plain, hot = KEYS[1], KEYS[2], KEYS[3]
local token, row, ttl, expire_time, promoted_life, make_hot, channel, notice = unpack(ARGV)

if redis.call('GET', lock) ~= token then
    return 0
end

local was_hot = redis.call('EXISTS', hot) == 1
local replaced = was_hot or redis.call('EXISTS', plain) == 1
local is_hot = was_hot or make_hot == 'pin'
if hot == plain then -- layout = logical: every row is hot for good, and no absence is
    is_hot, make_hot = row ~= '', 'pin'
end

if is_hot then
    local members = '"expireTime":' .. expire_time .. (row == '' and '' or ',"data":' .. row)
    local old = redis.call('MGET', hot)[1] or ''
    if make_hot == 'pin' then
        redis.call('SET', hot, '{' .. members .. '}')
        if hot ~= plain then
            redis.call('DEL', plain)
        end
    elseif old:find('^{"promoted":true') or old:find('^{"revoked":true,"promoted":true') then
        redis.call('SET', hot, '{"promoted":true,' .. members .. '}', 'PX', promoted_life)
    else
        redis.call('SET', hot, '{' .. members .. '}', 'KEEPTTL')
    end
elseif ttl == '0' then -- there are too many null markers
  redis.call('DEL', plain)
else
  redis.call('SET', plain, row, 'PX', ttl)
end
redis.call('DEL', lock)
if replaced then
  redis.call('PUBLISH', channel, notice)
end
return is_hot and 2 or 1

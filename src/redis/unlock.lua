-- Compare and delete: releases the lock, KEYS[1], only if it still holds the caller's token.
-- Returns 1 if it did, or 0.
local token = ARGV[1]

if redis.call('GET', lock) ~= token then
    return 0
end
return redis.call('DEL', lock)

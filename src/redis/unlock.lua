-- Compare and delete: releases the lock, its only key, while that still holds the caller's token.
-- Returns 1 if it did.
local token = ARGV[1]

if redis.call('GET', lock) ~= token then
    return 0
end
return redis.call('DEL', lock)

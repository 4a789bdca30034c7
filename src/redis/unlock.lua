-- Compare and delete: releases a lock only while it still holds the caller's token.
-- Returns 1 if it did.
local lock, token = KEYS[1], ARGV[1]

if redis.call('GET', lock) ~= token then
  return 0
end
return redis.call('DEL', lock)

-- Resets a plain entry's TTL to `ttl` once less than `least` ms remain. A negative entry is left to
-- expire. Returns 1 if the TTL was reset, or 0.
local key, least, ttl = KEYS[1], unpack(ARGV)

local left = redis.call('PTTL', key)
if left > 0 and left < tonumber(least) and not is_negative(read(key) or '') then
    return redis.call('PEXPIRE', key, ttl)
end
return 0

-- Gives a plain entry a new life once it has less than `least` left. Null markers are let expire.
local key, least, ttl = KEYS[1], unpack(ARGV)

local left = redis.call('PTTL', key)
if left > 0 and left < tonumber(least) and not is_negative(read(key) or '') then
    return redis.call('PEXPIRE', key, ttl)
end
return 0

-- Gives a plain entry a new life once it has less than `least` left. Null markers are let expire.
local plain = KEYS[1]
local least, life = unpack(ARGV)

local left = redis.call('PTTL', plain)
if left > 0 and left < tonumber(least) and redis.call('MGET', plain)[1] ~= '' then
    return redis.call('PEXPIRE', plain, life)
end
return 0

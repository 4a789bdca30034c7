-- Drops an id's entries unless they end with ARGV[1], the trailer of the current epoch; see
-- hmdp/entity/java_entry.h. It leaves the lock alone, because a load in flight knows its own epoch.
-- Returns 1 if it has invalidated a hot entry, or 0.
local trailer = ARGV[1]

local function is_old(key)
    local entry = read(key)
    return entry and entry:sub(-#trailer) ~= trailer
end

if not is_old(plain) and not is_old(hot) then
    return 0
end
-- This write changes nothing. It needs no memory, so a Redis that is full lets the rest run.
redis.call('PEXPIRE', lock, math.max(redis.call('PTTL', lock), 1))
return drop_entries(plain, hot)

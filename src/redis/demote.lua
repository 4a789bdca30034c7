-- Deletes a hot entry that promote.lua made, and that nobody has pinned or rewritten since.
-- Returns 1 if it did.
local hot = KEYS[3]
local channel, notice = unpack(ARGV)

local entry = redis.call('MGET', hot)[1] or ''
if not (entry:find('^{"promoted":true') or entry:find('^{"revoked":true,"promoted":true')) then
    return 0
end
redis.call('DEL', unpack(KEYS))
redis.call('PUBLISH', channel, notice)
return 1

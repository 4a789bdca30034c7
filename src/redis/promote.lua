-- Makes an id hot by moving its plain entry, which takes no SELECT. With none to move, the hot
-- entry starts out revoked, for the next load to fill. Returns 1 unless the id was hot already.
local plain, hot = KEYS[2], KEYS[3]
local expire_time, life = unpack(ARGV)

if hot == plain or redis.call('EXISTS', hot) == 1 then
    return 0
end

-- The mark says that the entry is ours to demote.
local entry = '{"revoked":true,"promoted":true}'
local row = redis.call('MGET', plain)[1]
if row and row ~= '' then
    entry = '{"promoted":true,"expireTime":' .. expire_time .. ',"data":' .. row .. '}'
end
redis.call('SET', hot, entry, 'PX', life)
redis.call('DEL', plain)
return 1

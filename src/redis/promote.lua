-- Makes an id hot by moving its plain entry, which takes no SELECT. With none to move, the hot
-- entry starts out revoked, for the next load to fill. Returns 1 unless the id was hot already.
local expire_time, ttl = unpack(ARGV, 3)

if is_logical or redis.call('EXISTS', hot) == 1 then
    return 0
end
local row = read(plain) or ''
local entry = is_negative(row) and '{' .. INVALIDATED .. ',' .. PROMOTED .. '}' or wrap(expire_time, row, PROMOTED)
redis.call('SET', hot, entry, 'PX', ttl)
redis.call('DEL', plain)
return 1

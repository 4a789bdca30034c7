-- Makes an id hot by moving its plain entry to the hot key, which needs no SELECT. The move is
-- atomic, so no invalidation can come between the read and the write. If there is no row to move,
-- the hot entry starts out invalidated, and the next load fills it.
-- Returns 1, or 0 if the id was already hot.
local expire_time, ttl = unpack(ARGV, 3)

if is_logical or redis.call('EXISTS', hot) == 1 then
    return 0
end
local row = read(plain) or ''
local entry = is_negative(row) and '{' .. INVALIDATED .. ',' .. PROMOTED .. '}'
    or wrap(expire_time, row, PROMOTED)
redis.call('SET', hot, entry, 'PX', ttl)
redis.call('DEL', plain)
return 1

-- Makes an id hot by moving its plain entry to the hot key, which needs no SELECT. The move is
-- atomic, so no invalidation can come between the read and the write. If there is no row to move,
-- the hot entry starts out invalidated, and the next load fills it. So it does for a row that has no
-- epoch, which could otherwise slip past a scan (hmdp/feed/java_scan.h).
--   ARGV: the logical expiry, the TTL, and the length of the entity's trailers, or 0.
-- Returns 1, or 0 if the id was already hot.
local expire_time, ttl, trailer_length = unpack(ARGV)

if is_logical or redis.call('EXISTS', hot) == 1 then
    return 0
end
local value = read(plain) or ''
local row_length = #value - trailer_length
local row, trailer = value:sub(1, row_length), value:sub(row_length + 1)
local entry = (row_length <= 0 or is_negative(row) or trailer:find('%S'))
    and '{' .. INVALIDATED .. ',' .. PROMOTED .. '}'
    or wrap(expire_time, row, PROMOTED) .. trailer
redis.call('SET', hot, entry, 'PX', ttl)
redis.call('DEL', plain)
return 1

-- Makes whatever was cached or is being loaded for an id unusable. Returns 1 if the id is hot.
-- In the logical layout every id is hot, because Java fills no missing entry.

-- This DEL comes first: a Redis that is out of memory runs a script only if it starts by deleting.
redis.call('DEL', lock)
if not is_logical or read(plain) == '' then
    redis.call('DEL', plain)
end

-- A hot entry is marked, not deleted, so that the id stays hot.
local entry = read(hot)
if entry and not entry:find('^{' .. REVOKED) then
    local members = entry:match('^%s*{%s*(".*)')
    redis.call('SET', hot, '{' .. REVOKED .. (members and ',' .. members or '}'), 'KEEPTTL')
end
publish_notice()
return is_logical and 1 or redis.call('EXISTS', hot)

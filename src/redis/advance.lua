-- Atomically invalidates some ids, and replaces a checkpoint and some leases. It does nothing if
-- either of the two keys that the caller went by has changed.
--   KEYS: the token, the checkpoint that was read, each key to set, then the lock, plain and hot key
--         of each id.
--   ARGV: the values that the first two keys had, with '' for none, then the value of each key to set.
-- Returns nothing if it did nothing. Otherwise 1, and then for each id, 1 if it is hot or 0.
local INHERITED_TTL = 24 * 3600 * 1000

local found = redis.call('MGET', KEYS[1], KEYS[2])
if (found[1] or '') ~= ARGV[1] or (found[2] or '') ~= ARGV[2] then
    return {}
end

-- A checkpoint that is read but not set is another scope's, which may have no node left. Its next
-- SET clears the TTL.
redis.call('PEXPIRE', KEYS[2], INHERITED_TTL) -- first, so that the rest runs when Redis is out of memory
local result = {1}
for n = #ARGV + 1, #KEYS, 3 do
    result[#result + 1] = invalidate(KEYS[n], KEYS[n + 1], KEYS[n + 2])
end
for n = 3, #ARGV do
    redis.call('SET', KEYS[n], ARGV[n])
end
return result

-- Revokes some ids and replaces the checkpoint, in one step, unless that has changed since it was
-- read. Its keys are the checkpoint, then each id's three. Each id's notice follows `after`.
-- Returns the checkpoint as it is now, then for each id that was revoked, whether it is hot.
local checkpoint, before, after = KEYS[1], ARGV[2], ARGV[3]

local found = read(checkpoint) or ''
if found ~= before then
    return {found}
end
redis.call('DEL', checkpoint) -- so that the SET runs when Redis is out of memory

local result = {after}
for n = 1, #ARGV - 3 do
    result[n + 1] = invalidate(KEYS[3 * n - 1], KEYS[3 * n], KEYS[3 * n + 1], ARGV[3 + n])
end
redis.call('SET', checkpoint, after)
return result

-- Takes or renews an entity's lease, whose text is "schema version|database". If `claims` is 1, it
-- also takes over a lease that the same database holds for another schema version. If `mine` is
-- empty, it only reads.
--   KEYS: the lease, the checkpoint, the other feed's checkpoint and the purge token.
-- Returns the lease, the checkpoint and the purge token, with '' for a missing key.
local lease, _, other_key = unpack(KEYS)
local mine, claims, ttl = unpack(ARGV)

local held, checkpoint, other, purged = unpack(redis.call('MGET', unpack(KEYS)))
if mine ~= '' and (not held or held == mine and redis.call('PTTL', lease) < 0.8 * ttl
    or held ~= mine and claims == '1' and held:match('|.*') == mine:match('|.*')) then
    redis.call('DEL', lease) -- so that the SET runs when Redis is out of memory
    redis.call('SET', lease, mine, 'PX', ttl)
    held = mine
end

-- Entries of this schema version are about to be stored. If the other feed's checkpoint has another
-- schema version, that feed's nodes would take these entries for current and would store their own.
-- To prevent both, that checkpoint gets this schema version and covers no slots.
local version = mine:match('[^|]*') .. ' '
if other and held == mine and other:sub(1, #version) ~= version then
    redis.call('DEL', other_key)
    redis.call('SET', other_key, version .. '0 0 0  ')
end
return {held or '', checkpoint or '', purged or ''}

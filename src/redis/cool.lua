-- Makes an id ordinary again. Returns 1 if it was hot.
local lock, plain, hot = KEYS[1], KEYS[2], KEYS[3]
local channel, notice = unpack(ARGV)

-- With layout = logical the two keys are one, and an entry is never deleted.
if hot == plain or redis.call('DEL', hot) == 0 then
  return 0
end
-- A plain entry may have lain unseen behind the hot one, and a warm-up may be in flight.
redis.call('DEL', plain, lock)
redis.call('PUBLISH', channel, notice)
return 1

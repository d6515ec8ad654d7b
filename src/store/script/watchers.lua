-- SPDX-License-Identifier: MIT
-- Who is watching, and how far each has reported. No watcher owns a key, so one that goes leaves
-- nothing behind but doubt.

local MAX_WATCHERS = 64
local IDLE_PATIENCE = 30e6
local CLEAR, DOUBTFUL, DEAF = 0, 1, 2 -- lapse_hearing

-- How long a watcher that does not write stays on the list.
local function patience()
    return max(4 * state.cap, 1e6)
end

local function remove_watcher(key, time)
    if time > state.gone_at then
        state.gone_at, state.gone = time, state.watchers[key].label .. ' has gone'
    end
    state.watchers[key], dirty = nil, true
end

-- Returns how many others stay, and whether there is room for one more.
-- The watcher that is most overdue makes way.
local function remove_absent_watchers()
    local count, oldest = 0, nil
    for key, watcher in pairs(state.watchers) do
        if watcher.expires < now and key ~= id then
            remove_watcher(key, watcher.expires - patience())
        elseif key ~= id then
            count = count + 1
            if not oldest or watcher.written < state.watchers[oldest].written then
                oldest = key
            end
        end
    end
    if count >= MAX_WATCHERS and state.watchers[oldest].written + state.cap < now then
        remove_watcher(oldest, now)
        count = count - 1
    end
    return count, count < MAX_WATCHERS
end

-- A watcher that finds a new `joined` sends all its keys again, and until then reports nothing.
local function enrol(key, watcher_label, resends)
    state.watchers[key], dirty = {label = watcher_label, joined = now, written = now, through = 0,
                                  backlog = resends and now or 0, expires = now + patience()}, true
end

-- A sum that tells one list of watchers from another.
local ROSTER_RANGE = 2 ^ 44
local function sum_roster()
    local sum = 0
    for _, watcher in pairs(state.watchers) do
        sum = sum + watcher.joined % ROSTER_RANGE
    end
    return sum
end

-- With its data the store may have lost a watcher. So one counts as gone, until those that have
-- come back make up just the list that each of them knew.
local function note_loss()
    if not state.loss or state.loss.time <= previous then
        state.loss = {time = now, serial = state.serial, back = 0, roster = roster}
        restart_silences(previous, 'the store has lost data')
    end
    local loss = state.loss
    loss.back, loss.roster = loss.back + joined % ROSTER_RANGE, loss.roster == roster and roster
    state.missed_at = loss.back == loss.roster and 0 or loss.time
    state.gone_at, state.gone = max(state.gone_at, gone_at), 'a watcher may have gone'
end

-- Returns the two times that verdict_limit needs; and, if verdicts wait, why.
local function survey_watchers()
    local reported, taken_in, late, behind = now, now, nil, nil
    for _, watcher in pairs(state.watchers) do
        reported = min(reported, watcher.through)
        if max(watcher.through, watcher.joined, state.woke) + state.cap < now then
            late = late and late.through <= watcher.through and late or watcher
        end
        local is_calling = now < watcher.expires - patience() / 2
        if is_calling and watcher.backlog > 0 and watcher.backlog < taken_in then
            taken_in, behind = watcher.backlog, watcher
        end
    end
    local cause = taken_in + state.cap < now and 'the store is behind with ' .. behind.label
        or now < state.clear_since + state.cap and state.cause
        or late and late.label .. ' is late or lagging'
        or now < latest_going() + state.timeouts[1] and state.gone
    return reported, taken_in, taken_in + state.cap < now and DEAF or cause and DOUBTFUL or CLEAR,
        cause or ''
end

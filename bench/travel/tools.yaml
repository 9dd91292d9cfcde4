# A travel desk, for `make bench-mutants`. The search of `compare` is not tuned on it.

lease: 5m

tools:
  - name: sign_in
    validFor: 30m
    failsWhen: "!result.ok"
    keep: {grade: result.employee.grade}

  - name: quote_flight
    readOnly: true
    validFor: 10m
    undoneBy: [change_dates]
    keep:
      fare: {each: result.offers, key: item.offer_id, value: "{'price': item.price, 'cabin': item.cabin}"}

  - name: change_dates
    maxRuns: 5

  - name: book_flight
    parameters:
      properties:
        offer_id: {type: string}
        trip: {type: string}
        travellers: {type: array, items: {type: string}}
    prerequisites: [quote_flight]
    idempotentFor: 12h
    require:
      - kept.fare(args.offer_id).cabin == 'economy' || kept.grade() >= 7
      - size(args.travellers) <= 2
    needsApproval: kept.fare(args.offer_id).price > 1200
    limits:
      once: {max: 1, per: [args.trip], scope: toolset}
      budget:
        max: 10000
        sum: kept.fare(args.offer_id).price
        per: [context.team]
        window: 30d
        scope: toolset

  - name: book_hotel
    prerequisites: [{tool: book_flight, same: [trip]}]
    blockedBy: [{tool: cancel_trip, same: [trip]}]
    rerun: allowedWithDifferentParameters
    compareParameters: [trip, city]
    require:
      - args.nights >= 1 && args.nights < 15
      - args.city.matches('^[A-Z]{3}$')

  - name: cancel_trip
    prerequisites: [{tool: book_flight, same: [trip]}]
    needsApproval: {when: args.reason != 'illness', by: operator}

  - name: send_itinerary
    maxRuns: 3
    rerunWindow: 1h
    requiredBeforeFinish: {after: [book_flight]}
    require: args.to.endsWith('@example.com')

  - name: desk
    covers: [quote_*, book_*, cancel_*]
    prerequisites: [sign_in]
    limits:
      one_at_a_time: {max: 1, counts: running}

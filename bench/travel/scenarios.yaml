manifest: tools.yaml

scenarios:
  - name: A trip is booked once, and its itinerary sent
    context: {team: sales}
    steps:
      - &sign-in {call: sign_in, result: {ok: true, employee: {grade: 3}}}
      - &quote
        call: quote_flight
        result:
          offers:
            - {offer_id: e1, price: 400, cabin: economy}
            - {offer_id: b1, price: 2400, cabin: business}
      - {call: book_flight, arguments: {offer_id: b1, trip: t1, travellers: [ada]}, refused: CONDITION_FAILED}
      - &book {call: book_flight, arguments: {offer_id: e1, trip: t1, travellers: [ada]}}
      - {<<: *book, refused: LIMIT_REACHED}
      - &hotel {call: book_hotel, arguments: {trip: t1, city: LIS, nights: 3}}
      - unfinished: [send_itinerary]
      - {call: send_itinerary, arguments: {to: ada@example.com}}

  - name: A cancelled trip gets no hotel
    context: {team: sales}
    steps:
      - *sign-in
      - *quote
      - *book
      - {call: cancel_trip, arguments: {trip: t1, reason: illness}}
      - {<<: *hotel, refused: BLOCKED}

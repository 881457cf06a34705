//! Every feature's id, name and meaning.

use serde::{Deserialize, Serialize};

/// What a feature speaks of, and so the reason that a display gives for a delay.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Reason {
    /// The aircraft is late coming in.
    Inbound,
    /// Departures from this airport are running late.
    Congestion,
    /// The carrier's flights are running late.
    Carrier,
    /// Flights to the destination are running late, or its weather is bad.
    Destination,
    /// The weather here.
    Weather,
    /// The airline expects a delay.
    Estimate,
    /// The flight is already past its time.
    Overdue,
    /// This flight, route or time of day is often late.
    Pattern,
}

impl Reason {
    /// Every reason.
    pub const ALL: [Self; 8] = [
        Self::Inbound,
        Self::Congestion,
        Self::Carrier,
        Self::Destination,
        Self::Weather,
        Self::Estimate,
        Self::Overdue,
        Self::Pattern,
    ];
}

macro_rules! features {
    ($($variant:ident $name:literal $reason:ident $meaning:literal,)*) => {
        /// One input of a flight model. Times and delays are minutes; a missing value is NaN.
        /// A model file holds the variant's number, so variants are only appended.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        #[repr(u8)]
        pub enum Feature {
            $(#[doc = $meaning] $variant,)*
        }

        impl Feature {
            /// Every feature, in the order of their numbers.
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            /// The feature's name in files and reports.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            /// What it speaks of.
            pub fn reason(self) -> Reason {
                match self { $(Self::$variant => Reason::$reason,)* }
            }
        }
    };
}

features! {
    Lead "lead" Overdue "Minutes to the scheduled departure; below zero once it has passed.",
    DepartureDelay "departure_delay" Overdue "The flight's own delay, once it has left.",
    Estimate "estimate" Estimate "The delay that the airline expects.",
    LeastDelay "least_delay" Inbound "The delay implied by the inbound aircraft, the airline's estimate or the wait so far.",
    MinuteOfDay "minute_of_day" Pattern "Local time of the scheduled departure.",
    Weekday "weekday" Pattern "Its local weekday, from 0 for Monday.",
    ScheduledBlock "scheduled_block" Pattern "Scheduled minutes from stand to stand.",
    CarrierCode "carrier_code" Pattern "The model's code for the carrier.",
    OriginCode "origin_code" Pattern "The model's code for the origin.",
    DestCode "dest_code" Pattern "The model's code for the destination.",
    MonthCode "month_code" Pattern "The model's code for the month.",
    WeekdayCode "weekday_code" Pattern "The model's code for the weekday.",
    HourCode "hour_code" Pattern "The model's code for the hour.",

    InboundProgress "inbound_progress" Inbound "The aircraft's previous leg: 0 none, 1 arrived, 2 departed, 3 not yet left, 4 diverted.",
    InboundDirect "inbound_direct" Inbound "1 if that leg ends at this airport.",
    InboundCancelled "inbound_cancelled" Inbound "1 if the leg scheduled just before this one was cancelled.",
    LegsAhead "legs_ahead" Inbound "Legs that the aircraft has yet to start before this one.",
    ScheduledTurnaround "scheduled_turnaround" Inbound "From the previous leg's scheduled arrival to this scheduled departure.",
    InboundDepartureDelay "inbound_departure_delay" Inbound "The previous leg's departure delay, actual or expected.",
    InboundArrivalDelay "inbound_arrival_delay" Inbound "Its arrival delay, actual or expected.",
    InboundLead "inbound_lead" Inbound "Minutes to its scheduled departure, if it has not left.",
    InboundBlock "inbound_block" Inbound "Its scheduled minutes from stand to stand.",
    InboundDue "inbound_due" Inbound "Minutes until the aircraft is expected here; below zero once it is.",
    Slack "slack" Inbound "From the aircraft's expected arrival here to the scheduled departure.",
    KnockOn "knock_on" Inbound "That arrival plus the usual quick turnaround, less the scheduled departure.",
    AircraftDelay "aircraft_delay" Inbound "The delay of the aircraft's latest departure.",
    InboundOriginDelay "inbound_origin_delay" Inbound "Rolling departure delay where the previous leg starts.",
    UsualTurnaround "usual_turnaround" Pattern "The carrier's quick turnaround at this airport.",

    Overdue "overdue" Congestion "Departures of the last three hours that are still at the gate.",
    OverdueLate "overdue_late" Congestion "The share of those hours' departures that have waited 15 minutes or more.",
    OverdueWait "overdue_wait" Congestion "How long the overdue flights have waited, on average.",
    RunningDelay "running_delay" Congestion "Mean delay, or wait so far, of the last hour's scheduled departures.",
    EarlierDelay "earlier_delay" Congestion "The same for the two hours before.",
    LateShare "late_share" Congestion "The share of the last three hours' departures that are late.",
    CancelledShare "cancelled_share" Congestion "The share that were cancelled.",
    Backlog "backlog" Congestion "Departures scheduled in the last hour, less those that left in it.",
    Demand "demand" Pattern "Departures scheduled within 30 minutes of this one.",
    CarrierDemand "carrier_demand" Pattern "The carrier's share of them, as a count.",
    CarrierOverdue "carrier_overdue" Carrier "Minutes waited by the carrier's overdue flights, for each of its recent departures.",
    CarrierRunningDelay "carrier_running_delay" Carrier "Mean delay, or wait so far, of its departures here in three hours.",
    DestOverdue "dest_overdue" Destination "The longest wait of an overdue flight to the same destination.",
    DestRunningDelay "dest_running_delay" Destination "Mean delay, or wait so far, of flights there in three hours.",

    NetworkDelay "network_delay" Congestion "Rolling departure delay of the whole feed.",
    OriginDelay "origin_delay" Congestion "Rolling departure delay at the origin.",
    CarrierDelay "carrier_delay" Carrier "Rolling departure delay of the carrier.",
    DestDelay "dest_delay" Destination "Rolling departure delay of flights to the destination.",
    DestOriginDelay "dest_origin_delay" Destination "Rolling departure delay at the destination.",
    UsualCarrierDelay "usual_carrier_delay" Pattern "The carrier's departure delay here, over days.",
    UsualRouteDelay "usual_route_delay" Pattern "The carrier's departure delay on the route, over days.",
    UsualFlightDelay "usual_flight_delay" Pattern "This flight number's departure delay, over weeks.",
    OriginGain "origin_gain" Congestion "Rolling delay gained after leaving the origin.",
    DestGain "dest_gain" Destination "Rolling delay gained on the way to the destination.",
    ArrivalsGain "arrivals_gain" Congestion "Rolling delay gained on the way to the origin.",
    RouteGain "route_gain" Destination "The route's latest block times, less this flight's scheduled one.",
    ReturnBlock "return_block" Destination "The same for the opposite direction, which shows the wind aloft.",
    UsualRouteGain "usual_route_gain" Pattern "The carrier's block times on the route over days, less the scheduled one.",
    UsualFlightGain "usual_flight_gain" Pattern "Delay that this flight number gains on the way, over weeks.",
    UsualHourGain "usual_hour_gain" Pattern "Delay gained by departures at this hour, over days.",

    Temperature "temperature_c" Weather "Temperature at the origin.",
    DewPointSpread "dew_point_spread_c" Weather "Temperature less dew point.",
    WindFrom "wind_from_deg" Weather "Wind direction.",
    Wind "wind_kt" Weather "Wind speed, or the gust if there is one.",
    Visibility "visibility_m" Weather "Visibility.",
    Ceiling "ceiling_ft" Weather "Cloud ceiling.",
    Pressure "pressure_hpa" Weather "Pressure at sea level.",
    PressureChange "pressure_change_hpa" Weather "Pressure less its mean of the last hours.",
    Precipitation "precipitation_mm" Weather "Precipitation in the last hour.",
    RecentPrecipitation "recent_precipitation_mm" Weather "Its mean of the last hours.",
    Phenomena "phenomena" Weather "Present weather, as a number that grows with its severity.",
    DestWind "dest_wind_kt" Destination "Wind speed or gust at the destination.",
    DestVisibility "dest_visibility_m" Destination "Visibility there.",
    DestPrecipitation "dest_precipitation_mm" Destination "Its precipitation of the last hours.",
    DestPhenomena "dest_phenomena" Destination "Its present weather.",

    Waited "waited" Overdue "Minutes past the scheduled departure, or 0.",
    CarrierDestDelay "carrier_dest_delay" Destination "Rolling departure delay of the carrier's flights to the destination.",
    CarrierInboundDelay "carrier_inbound_delay" Carrier "Rolling departure delay of the carrier's flights to the origin.",
    CarrierTypicalDelay "carrier_typical_delay" Carrier "The carrier's typical departure delay here, over hours.",
    AircraftExcess "aircraft_excess" Inbound "What the aircraft's latest departure lost beyond the lateness of its arrival before.",
}

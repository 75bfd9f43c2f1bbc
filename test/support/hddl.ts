export const COURIER = {
  domain: `; A courier on a bicycle.
(define (domain courier)
  (:requirements :hierarchy :typing :negative-preconditions)
  (:types place parcel)
  (:predicates (road ?from ?to - place) (at ?here - place) (lies ?p - parcel ?at - place) (held ?p - parcel))
  (:task deliver :parameters (?p - parcel ?to - place))
  (:task reach :parameters (?to - place))
  (:method fetch-and-bring :parameters (?p - parcel ?from ?to - place) :task (deliver ?p ?to)
    :ordered-subtasks (and (reach ?from) (collect ?p ?from) (REACH ?to) (hand-over ?p ?to)))
  (:method by-way-of :parameters (?a ?b - place) :task (reach ?b)
    :subtasks (and (second (ride ?a ?b)) (first (reach ?a))) :ordering (< first second))
  (:method already-there :parameters (?a - place) :task (reach ?a) :precondition (at ?a) :subtasks ())
  (:action ride :parameters (?a ?b - place) :precondition (and (at ?a) (road ?a ?b)) :effect (and (not (at ?a)) (at ?b)))
  (:action collect :parameters (?p - parcel ?a - place)
    :precondition (and (at ?a) (lies ?p ?a)) :effect (and (held ?p) (not (lies ?p ?a))))
  (:action hand-over :parameters (?p - parcel ?a - place)
    :precondition (and (at ?a) (held ?p)) :effect (and (lies ?p ?a) (not (held ?p)))))`,
  problem: `(define (problem one-box) (:domain courier)
  (:objects Depot mill quay - place Box - parcel)
  (:htn :ordered-subtasks (deliver box quay))
  (:init (at depot) (lies box mill) (road depot mill) (road mill depot) (road depot quay))
  (:goal (lies box quay)))`,
};
